"""Paper B's conditional GAN: training it, and reviewing what it draws."""

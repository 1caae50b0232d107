"""E-mail to vets."""

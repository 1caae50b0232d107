"""The server behind `herdlens serve`, and the phone app that it hands out."""

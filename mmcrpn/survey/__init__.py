"""What `mmcrpn fit` and `mmcrpn predict` do with a folder of photos."""

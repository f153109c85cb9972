"""The APSTF U-Net denoisers."""

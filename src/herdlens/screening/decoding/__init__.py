"""From an image file to upright sRGB pixels and its EXIF."""

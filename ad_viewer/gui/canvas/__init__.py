"""The images: planes, lightbox, feature maps and what is drawn over them."""

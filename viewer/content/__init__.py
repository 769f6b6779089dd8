"""What a value means: an image, a tensor, text, boxes, masks, class names."""

"""From a controller to an image, for each kind of board."""

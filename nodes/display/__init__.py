"""What a person looks at: the overlay, the window and the trajectory plot."""

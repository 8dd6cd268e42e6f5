"""What any kind of evidence builds on, a user's own included."""

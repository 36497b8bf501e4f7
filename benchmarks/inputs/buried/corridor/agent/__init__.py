"""Q-learning in a corridor with a reward at one end."""

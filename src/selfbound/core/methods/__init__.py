"""Each method joins a learner to a bound. ``registry`` lists them by name."""

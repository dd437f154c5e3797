"""From conf/ and the command line to typed, checked settings and the steps that they ask for."""

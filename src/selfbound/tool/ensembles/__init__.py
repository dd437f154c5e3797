"""The voters: training them, copying them into plain arrays, and asking for their votes."""

"""The report of the target ``beyond``: regions of the input space, and networks as voters."""

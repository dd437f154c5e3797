"""The tables and figures of Viallard, Germain, Habrard and Morvant (ECML PKDD 2021)."""

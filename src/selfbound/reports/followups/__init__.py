"""Tables and figures on stochastic votes, margin bounds and many classes."""

"""Testing the guarantee itself: redraw the sample, certify, and count the violations."""

# The voters whose votes are in a file. It goes with dataset=votes.
name: given
family: given
split: none # all training rows carry the certificate
assumption: No voter was trained, tuned or chosen on the rows of the file of votes.

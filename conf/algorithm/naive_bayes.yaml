# Naive Bayes weights (Berend and Kontorovich 2015); certified on stumps only. Two classes.
name: naive_bayes
learn: naive_bayes

"""A user's file as named columns of text: CSV, ARFF, Excel and Parquet."""

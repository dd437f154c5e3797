"""Certificates for models and tables: the classifier, existing models, and saving."""

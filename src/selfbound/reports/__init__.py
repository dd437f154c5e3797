"""Result records in; tables, figures and pages out."""

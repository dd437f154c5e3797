"""Tables, pages, plot style and escaping, for the tool and the pipeline alike."""

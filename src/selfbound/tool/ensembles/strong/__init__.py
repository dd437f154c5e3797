"""``voters="strong"`` and ``"boosting"``: unlike models, grown and blended on the voters' rows."""

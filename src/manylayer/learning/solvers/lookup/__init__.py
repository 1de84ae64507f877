"""Tables over discrete keys."""

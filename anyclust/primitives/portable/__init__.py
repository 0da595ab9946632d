"""Every primitive in plain Array API code."""

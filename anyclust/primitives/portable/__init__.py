"""Every primitive in plain Array API code. None waits for the device inside a loop over tiles."""

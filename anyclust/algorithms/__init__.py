"""The methods, written once against the Array API: blind to the device and to where rows are stored."""

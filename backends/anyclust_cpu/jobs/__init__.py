"""The records that Python fills in and the kernels read: a module for each family, and those that they share."""

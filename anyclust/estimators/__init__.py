"""The scikit-learn style classes. They handle conventions and data frames, and do no numerics."""

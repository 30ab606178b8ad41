"""What results mean: the verdict, rates, comparisons, the audit and trace import."""

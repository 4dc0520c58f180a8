"""What a question starts from: sums over rows, or a description of the people."""

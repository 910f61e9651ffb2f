"""Tables, figures, TensorBoard and the HTML report."""

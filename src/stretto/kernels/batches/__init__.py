"""Takes many trips of a loop through its helpers together, so that products with a vector become ones of matrices."""

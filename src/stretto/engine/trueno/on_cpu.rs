/// Adds the product of `left` and `right` to `totals`, with Trueno's `Auto` backend. All three are row-major.
fn add_product_on_cpu(
    [rows, columns, steps]: [usize; 3],
    left: &[f32],
    right: &[f32],
    totals: &mut [f32],
) -> Option<()> {
    self::trueno::blis::gemm(rows, columns, steps, left, right, totals).ok()
}

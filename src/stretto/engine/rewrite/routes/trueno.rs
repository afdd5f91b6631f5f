#[allow(unused_extern_crates)]
extern crate trueno;

type AddProduct = fn([usize; 3], &[f32], &[f32], &mut [f32]) -> Option<()>;

fn through_trueno(work: &Work<f32>, add_product: AddProduct) -> Option<Totals<f32>> {
    let gather = |matrix: &Matrix<f32>| {
        let mut values = zeros(matrix.length()?)?;
        matrix.fill(0, &mut values).map(|_| values)
    };
    let (first, second) = (gather(&work.first)?, gather(&work.second)?);
    let mut totals = gather(&work.totals)?;
    let shape = [work.totals.rows, work.totals.columns, work.second.rows];
    add_product(shape, &first, &second, &mut totals)?;
    Some(Box::new(move |wanted, visit| totals.get(wanted).map(visit)))
}

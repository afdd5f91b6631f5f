const TRUENO_SIMD: Backend<f32> = Backend {
    name: "trueno_simd",
    start: |_| Some(()),
    device: || None,
    run: |work| through_trueno(work, add_product_on_cpu),
};

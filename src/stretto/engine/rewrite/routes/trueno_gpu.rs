const TRUENO_GPU: Backend<f32> = Backend {
    name: "trueno_gpu",
    start: |_| wgpu_device().map(drop),
    device: || {
        static NAME: OnceLock<Option<String>> = OnceLock::new();
        let adapters = self::trueno::backends::gpu::GpuDevice::list_adapters;
        let first = || Some(adapters().into_iter().next()?.1);
        NAME.get_or_init(first).clone()
    },
    run: |work| through_trueno(work, add_product_on_gpu),
};

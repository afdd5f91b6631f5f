//! Sends large calls to another backend, and writes telemetry.

use super::*;

/// Numbers cross to and from another backend in pieces of this size, on so many threads at most.
pub const PIECE_BYTES: usize = 1 << 20;
pub const MOST_MOVERS: usize = 8;
/// Of telemetry, for each kernel and backend.
const MOST_LINES: usize = 200;

pub type Filler<'a, T> = dyn Fn(usize, usize, &mut [T]) -> Option<()> + Sync + 'a;

/// A row-major matrix whose values are worked out as they are sent.
pub struct Matrix<'a, T> {
    pub rows: usize,
    pub columns: usize,
    pub line: &'a Filler<'a, T>,
}

impl<T> Matrix<'_, T> {
    pub fn length(&self) -> Option<usize> {
        self.rows.checked_mul(self.columns)
    }

    pub fn fill(&self, mut first: usize, mut values: &mut [T]) -> Option<()> {
        while !values.is_empty() {
            let (row, column) = (first / self.columns, first % self.columns);
            let (own, rest) = values.split_at_mut(values.len().min(self.columns - column));
            (self.line)(row, column, own)?;
            (first, values) = (first + own.len(), rest);
        }
        Some(())
    }
}

/// A product adds `first` times `second` to `totals`. A convolution adds to each total the taps of `second`, in order,
/// each times the signal of `first` at its offset.
#[allow(dead_code)] // each backend reads only some of the fields
pub struct Work<'a, T> {
    pub first: Matrix<'a, T>,
    pub second: Matrix<'a, T>,
    pub totals: Matrix<'a, T>,
    pub offsets: Option<Matrix<'a, u64>>,
    pub is_fused: bool,
    pub threads: usize,
}

/// It shows the visitor a stretch of the new totals, or fails before it has shown any.
pub type Totals<T> = Box<dyn Fn(Range<usize>, &mut dyn FnMut(&[T])) -> Option<()> + Sync>;

pub struct Backend<T> {
    pub name: &'static str,
    /// It is told whether the steps are fused, and is quick after its first call.
    pub start: fn(bool) -> Option<()>,
    pub device: fn() -> Option<String>,
    pub run: fn(&Work<T>) -> Option<Totals<T>>,
}

/// In seconds, from the timings that Stretto planned with. A step is a multiplication and an addition.
#[allow(dead_code)] // a region reads only some of the fields
pub struct LinearCosts {
    pub step_here: f64,
    pub step: f64,
    pub byte: f64,
    pub launch: f64,
    pub start: f64,
    /// So many are expected to share the start.
    pub calls: f64,
    pub fewest_elements: f64,
}

/// What the calls so far would have saved on the GPU. Once it has started, any saving is worth having.
static FORGONE: Mutex<f64> = Mutex::new(0.0);

impl LinearCosts {
    /// A program that makes more calls than expected starts the GPU once they would have paid for that.
    pub fn pays(&self, steps: f64, bytes: f64, elements: f64) -> bool {
        let saving = steps * (self.step_here - self.step) - bytes * self.byte - self.launch;
        let is_large = elements >= self.fewest_elements && saving > 0.0;
        is_large
            && FORGONE.lock().is_ok_and(|mut forgone| {
                *forgone += saving;
                *forgone + saving * (self.calls - 1.0) > self.start
            })
    }
}

pub fn note_forgone(saving: f64) {
    if let Ok(mut forgone) = FORGONE.lock() {
        *forgone += saving.max(0.0);
    }
}

/// What of the start-up the earlier calls have not already paid for, or would have.
pub fn start_still_due(costs: &LinearCosts) -> f64 {
    (FORGONE.lock()).map_or(costs.start, |forgone| (costs.start - *forgone).max(0.0))
}

/// Where a kernel sends its large calls. If anything fails there, it does the work itself.
pub struct Offload<T> {
    pub mark: &'static str,
    pub is_fused: bool,
    pub to: Option<(Backend<T>, LinearCosts)>,
}

impl<T> Offload<T> {
    /// `lengths` are those of the two operands and the result.
    pub fn backend_for(&self, steps: f64, lengths: [f64; 3], elements: f64) -> Option<&Backend<T>> {
        let (backend, costs) = self.to.as_ref()?;
        let is_gpu = backend.name.ends_with("gpu");
        let bytes = lengths.iter().sum::<f64>() * std::mem::size_of::<T>() as f64;
        let forced = is_gpu_forced().filter(|_| is_gpu);
        require(forced.unwrap_or_else(|| costs.pays(steps, bytes, elements)))?;
        let watch = stopwatch();
        (backend.start)(self.is_fused)?;
        if is_gpu && note_gpu_start() {
            self.record("start", &[1], Some(backend), 1, seconds_on(watch));
        }
        Some(backend)
    }

    pub fn record(
        &self,
        operation: &'static str,
        shape: &[usize],
        backend: Option<&Backend<T>>,
        threads: usize,
        seconds: f64,
    ) -> Option<()> {
        let name = backend.map_or(if threads > 1 { "threads" } else { "simd" }, |own| own.name);
        let device = || backend.and_then(|own| (own.device)());
        let names = [self.mark, operation, float_name::<T>(), name];
        write_telemetry(names, shape, device, threads, seconds)
    }
}

pub fn gpu_setting() -> Option<&'static str> {
    static SETTING: OnceLock<Option<String>> = OnceLock::new();
    (SETTING.get_or_init(|| std::env::var("STRETTO_GPU").ok())).as_deref()
}

/// What `STRETTO_GPU` says, if it bars the GPU or forces it.
pub fn is_gpu_forced() -> Option<bool> {
    match gpu_setting()? {
        "always" => Some(true),
        "never" | "threads" | "loop" => Some(false),
        _ => None,
    }
}

/// Whether this is the first time. From then on, any saving is worth having.
pub fn note_gpu_start() -> bool {
    (FORGONE.lock()).is_ok_and(|mut own| std::mem::replace(&mut *own, f64::INFINITY).is_finite())
}

pub fn write_telemetry(
    [mark, operation, kind, backend]: [&'static str; 4],
    shape: &[usize],
    device: impl FnOnce() -> Option<String>,
    threads: usize,
    seconds: f64,
) -> Option<()> {
    let (file, counts) = &mut *telemetry()?.lock().ok()?;
    let count = counts.entry((mark, backend)).or_default();
    require(*count < MOST_LINES)?;
    *count += 1;
    let mut device = device().unwrap_or_default();
    device.retain(|each| each == ' ' || each.is_ascii_graphic() && !"\"\\".contains(each));
    let line = format!(
        "{{\"version\":1,\"time\":{},\"mark\":\"{}\",\"operation\":\"{}\",\"type\":\"{}\",\"shape\":{:?},\
        \"backend\":\"{}\",\"device\":\"{}\",\"threads\":{},\"seconds\":{:e}}}\n",
        std::time::UNIX_EPOCH.elapsed().ok()?.as_secs(),
        mark,
        operation,
        kind,
        shape,
        backend,
        device,
        threads,
        seconds.max(1e-9),
    );
    // One write, so that the lines of several programs do not mix.
    std::io::Write::write_all(file, line.as_bytes()).ok()
}

type LineCounts = std::collections::BTreeMap<(&'static str, &'static str), usize>;

fn telemetry() -> Option<&'static Mutex<(std::fs::File, LineCounts)>> {
    static FILE: OnceLock<Option<Mutex<(std::fs::File, LineCounts)>>> = OnceLock::new();
    let open = || {
        let path = std::env::var_os("STRETTO_TELEMETRY")?;
        let file = std::fs::File::options()
            .append(true)
            .create(true)
            .open(path);
        Some(Mutex::new((file.ok()?, LineCounts::new())))
    };
    FILE.get_or_init(open).as_ref()
}

/// The clock is not read while telemetry is off.
pub fn stopwatch() -> Option<std::time::Instant> {
    telemetry().map(|_| std::time::Instant::now())
}

pub fn seconds_on(watch: Option<std::time::Instant>) -> f64 {
    watch.map_or(0.0, |start| start.elapsed().as_secs_f64())
}

pub fn float_name<T>() -> &'static str {
    ["f32", "f64"][std::mem::size_of::<T>() / 8]
}

pub fn in_piece<T>() -> usize {
    PIECE_BYTES / std::mem::size_of::<T>()
}

pub fn movers<T>(threads: usize, length: usize) -> usize {
    (length / in_piece::<T>()).clamp(1, threads.min(MOST_MOVERS))
}

/// A size that no memory holds is for the original loop to deal with.
pub fn zeros<T: Number>(length: usize) -> Option<Vec<T>> {
    Vec::<T>::new().try_reserve_exact(length).ok()?;
    Some(vec![T::default(); length])
}

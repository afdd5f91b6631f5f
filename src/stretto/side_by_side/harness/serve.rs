//! Answers calls, one for each line of the input. Each answer follows what the call printed, on both streams.

use crate::{confine, trace, Input, Made, Out, Shapes};
use std::any::Any;
use std::io::{self, Read, Write};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::{env, panic, process, sync::Mutex, thread};

const MARKER: &str = "\u{1e}stretto\u{1e}";
const MOST_BYTES: usize = 1 << 21;
const STACK_BYTES: usize = 64 << 20;

type Shim = fn(&mut Call) -> Option<()>;

static SHIMS: Mutex<Vec<(usize, Shim)>> = Mutex::new(Vec::new());
/// Until then, a panic is that of a constructor.
static HAS_BEGUN: AtomicBool = AtomicBool::new(false);

/// It has no priority, so it comes after every function has been registered, and before `main`.
#[used]
#[link_section = ".init_array"]
static START: extern "C" fn() = start;

pub fn register(number: usize, shim: Shim) {
    SHIMS.lock().unwrap().push((number, shim));
}

pub struct Call<'a> {
    input: &'a mut Input,
    shapes: Option<Shapes>,
    /// None if it is made only to build another's argument.
    out: Option<Out>,
    made: Option<Made>,
}

impl Call<'_> {
    pub fn shapes(&mut self) -> Option<&mut Shapes> {
        self.shapes.as_mut()
    }

    pub fn input(&mut self) -> &mut Input {
        self.input
    }

    pub fn begin(&mut self) {
        HAS_BEGUN.store(self.out.is_some(), Relaxed);
    }

    /// Where to write the result, or an argument that may have changed.
    pub fn out(&mut self, name: &str) -> Option<&mut Out> {
        self.out.as_mut().map(|out| out.field(name))
    }

    pub fn hand_on<T>(&mut self, value: Option<T>) {
        self.made = value.map(Made::new);
    }

    /// # Safety
    /// The place is leaked, and is not used again.
    pub unsafe fn hand_on_changed<T>(&mut self, place: &mut T) {
        self.hand_on(Some(std::ptr::read(place)));
    }
}

fn called(input: &mut Input, out: Option<Out>) -> Option<Call<'_>> {
    let number: usize = input.parsed()?;
    let shim = SHIMS
        .lock()
        .unwrap()
        .iter()
        .find(|each| each.0 == number)?
        .1;
    let mut call = Call {
        input,
        shapes: None,
        out,
        made: None,
    };
    shim(&mut call).map(|()| call)
}

pub(crate) fn made_by(input: &mut Input) -> Option<Made> {
    called(input, None)?.made
}

extern "C" fn start() {
    trace::open_log();
    match env::var("STRETTO_TRY").as_deref() {
        Err(_) => return,
        Ok("describe") => describe(),
        Ok(_) => {
            let _ = thread::Builder::new()
                .stack_size(STACK_BYTES)
                .spawn(serve)
                .map(|each| each.join());
        }
    }
    process::exit(0);
}

fn describe() {
    println!("{}{}", MARKER, confine::shut_in());
    for (number, shim) in SHIMS.lock().unwrap().iter() {
        let input = &mut Input("".split_ascii_whitespace());
        let mut call = Call {
            input,
            shapes: Some(Shapes::default()),
            out: None,
            made: None,
        };
        shim(&mut call);
        println!("[{}{}]", number, call.shapes.unwrap_or_default().text);
    }
}

fn serve() {
    let mut lines = String::new();
    if io::stdin().read_to_string(&mut lines).is_err() || !confine::shut_in() {
        return;
    }
    panic::set_hook(Box::new(|_| ()));
    for line in Box::leak(lines.into_boxed_str()).lines() {
        let mut input = Input(line.split_ascii_whitespace());
        confine::allow_milliseconds(input.parsed().unwrap_or(0));
        trace::begin(input.parsed().unwrap_or(0));
        HAS_BEGUN.store(false, Relaxed);
        let ending = panic::catch_unwind(panic::AssertUnwindSafe(|| {
            called(&mut input, Some(Out::new(MOST_BYTES, usize::MAX, true)))?.out
        }));
        let (has_run_out, marks) = trace::end();
        let (status, text) = match ending {
            _ if !HAS_BEGUN.load(Relaxed) => ("unbuilt", String::new()),
            _ if has_run_out => ("exhausted", String::new()),
            Ok(Some(out)) if out.is_full() => ("too_large", String::new()),
            Ok(Some(out)) => ("returned", format!("{{\"\":\"\"{}}}", out.text)),
            Err(payload) => ("panicked", message_of(payload)),
            Ok(None) => ("unbuilt", String::new()),
        };
        let _ = write!(io::stderr(), "{}", MARKER);
        let _ = writeln!(io::stdout(), "{}{} {} {}", MARKER, status, marks, text);
    }
}

fn message_of(payload: Box<dyn Any + Send>) -> String {
    let owned = payload.downcast_ref::<String>().map(String::as_str);
    let mut out = Out::new(200, usize::MAX, false);
    out.string(
        owned
            .or_else(|| payload.downcast_ref::<&str>().copied())
            .unwrap_or(""),
    );
    out.text
}

//! The functions of `include/semilep.h`, which documents them. They only translate for [`Decayer`].

use semilep_sampler::Decayer;
use std::cell::RefCell;
use std::ffi::{CStr, CString, c_char, c_int};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

/// Far more than there are model keys.
const MAX_SETTINGS: usize = 1000;

type Outcome<T> = Result<T, Box<dyn std::error::Error>>;

thread_local! {
    static LAST_ERROR: RefCell<CString> = RefCell::default();
}

/// Keeps the cause of a failure for [`semilep_error`]. A panic must not unwind into C.
fn guarded<T>(call: impl FnOnce() -> Outcome<T>) -> Option<T> {
    let cause = match catch_unwind(AssertUnwindSafe(call)) {
        Ok(Ok(value)) => return Some(value),
        Ok(Err(error)) => error.to_string(),
        Err(_) => "semilep has failed through a fault of its own; please report it".to_owned(),
    };
    let cause = CString::new(cause.replace('\0', " ")).unwrap_or_default();
    let _ = LAST_ERROR.try_with(|last| last.replace(cause));
    None
}

fn required<T>(argument: Option<T>, name: &str) -> Outcome<T> {
    argument.ok_or_else(|| format!("`{name}` is NULL").into())
}

/// # Safety
/// `pointer` is NULL, or a string that ends in NUL and outlives `'a`.
unsafe fn text<'a>(pointer: *const c_char, name: &str) -> Outcome<Option<&'a str>> {
    if pointer.is_null() {
        return Ok(None);
    }
    // SAFETY: the caller's promise.
    let text = unsafe { CStr::from_ptr(pointer) }.to_str();
    Ok(Some(text.map_err(|_| format!("`{name}` is not UTF-8"))?))
}

/// # Safety
/// `model_file` is NULL or a C string, and `settings` is NULL or points to `count` of these.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn semilep_open(
    particles: Option<&[i32; 5]>,
    model_file: *const c_char,
    settings: *const *const c_char,
    count: usize,
) -> Option<Box<Decayer>> {
    let setting = |at: usize| -> Outcome<(&str, &str)> {
        // SAFETY: `settings` is not NULL and `at` is below `count`; the rest is the caller's promise.
        let setting = required(
            unsafe { text(*settings.add(at), "settings") }?,
            "settings[i]",
        )?;
        let pair = setting.split_once('=');
        Ok(pair.ok_or_else(|| format!("the setting `{setting}` is not of the form key=value"))?)
    };
    guarded(|| {
        if count > MAX_SETTINGS || (count > 0 && settings.is_null()) {
            return Err(format!(
                "`count` is {count}, but `settings` must hold that many, and at most {MAX_SETTINGS}"
            )
            .into());
        }
        let settings = (0..count).map(setting).collect::<Outcome<Vec<_>>>()?;
        // SAFETY: the caller's promise.
        let model_file = unsafe { text(model_file, "model_file") }?.map(Path::new);
        let particles = *required(particles, "particles")?;
        Ok(Box::new(Decayer::new(particles, model_file, &settings)?))
    })
}

/// # Safety
/// `momenta` is NULL or has room for 16 numbers, which need not be initialised.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn semilep_decay(
    decayer: Option<&Decayer>,
    seed: u64,
    index: u64,
    masses: Option<&[f64; 5]>,
    momenta: Option<std::ptr::NonNull<[[f64; 4]; 4]>>,
) -> c_int {
    let done = guarded(|| {
        let (masses, momenta) = (*required(masses, "masses")?, required(momenta, "momenta")?);
        let vectors = required(decayer, "decayer")?.decay(seed, index, masses)?;
        // SAFETY: the caller's promise.
        unsafe { momenta.write(vectors) };
        Ok(())
    });
    done.is_none().into()
}

#[unsafe(no_mangle)]
pub extern "C" fn semilep_branching_fraction(decayer: Option<&Decayer>) -> f64 {
    guarded(|| Ok(required(decayer, "decayer")?.model().branching_fraction())).unwrap_or(f64::NAN)
}

#[unsafe(no_mangle)]
pub extern "C" fn semilep_close(decayer: Option<Box<Decayer>>) {
    drop(decayer);
}

#[unsafe(no_mangle)]
pub extern "C" fn semilep_error() -> *const c_char {
    let last = LAST_ERROR.try_with(|last| last.borrow().as_ptr());
    last.unwrap_or(c"".as_ptr())
}

// The header lets threads share a decayer.
const _: () = {
    const fn shared<T: Send + Sync>() {}
    shared::<Decayer>();
};

//! Sees the signals that a bad instruction raises, and passes them on.

use std::ffi::{c_int, c_void};
use std::io;
use std::sync::{Once, OnceLock};

const SIGNALS: [(c_int, &str); 4] = [
    (libc::SIGSEGV, "segmentation fault"),
    (libc::SIGBUS, "bus error"),
    (libc::SIGILL, "illegal instruction"),
    (libc::SIGFPE, "arithmetic exception"),
];

/// Takes the signal's description, and the address of the instruction.
type Observer = fn(&str, usize);

/// With what each signal did before.
static STATE: OnceLock<(Observer, [libc::sigaction; SIGNALS.len()])> = OnceLock::new();

/// Installs the handlers at the first call.
pub fn observe(observer: Observer) {
    static INSTALLED: Once = Once::new();
    // SAFETY: zeros are an action with an empty mask, and each pointer is null or to a live action.
    INSTALLED.call_once(|| unsafe {
        let former = SIGNALS.map(|(signal, _)| {
            let mut former = std::mem::zeroed();
            libc::sigaction(signal, std::ptr::null(), &raw mut former);
            former
        });
        STATE.get_or_init(|| (observer, former));
        let mut action: libc::sigaction = std::mem::zeroed();
        (action.sa_sigaction, action.sa_flags) =
            (handle as *const () as usize, libc::SA_SIGINFO | libc::SA_ONSTACK);
        for (signal, _) in SIGNALS {
            libc::sigaction(signal, &raw const action, std::ptr::null_mut());
        }
    });
}

unsafe extern "C" fn handle(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    let (Some((observer, former)), Some(index)) =
        (STATE.get(), SIGNALS.iter().position(|known| known.0 == signal))
    else {
        return;
    };
    // SAFETY: the system passes the thread's state to a handler that has `SA_SIGINFO`.
    let registers = unsafe { &(*context.cast::<libc::ucontext_t>()).uc_mcontext };
    #[cfg(target_arch = "x86_64")]
    let instruction = registers.gregs[libc::REG_RIP as usize];
    #[cfg(target_arch = "aarch64")]
    let instruction = registers.pc;
    observer(SIGNALS[index].1, instruction as usize);

    let former = &former[index];
    // SAFETY: the former handler gets the arguments that its flags ask for.
    unsafe {
        let is_once = former.sa_flags & libc::SA_RESETHAND != 0;
        if is_once || matches!(former.sa_sigaction, libc::SIG_DFL | libc::SIG_IGN) {
            libc::sigaction(signal, former, std::ptr::null_mut());
            // An instruction faults again by itself, but a signal that was sent must be sent again.
            if (*info).si_code <= 0 {
                libc::raise(signal);
            }
        } else if former.sa_flags & libc::SA_SIGINFO == 0 {
            std::mem::transmute::<usize, unsafe extern "C" fn(c_int)>(former.sa_sigaction)(signal);
        } else {
            type Handler = unsafe extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void);
            std::mem::transmute::<usize, Handler>(former.sa_sigaction)(signal, info, context);
        }
    }
}

/// Standard error without a lock, which the interrupted thread might hold.
pub struct RawStderr;

impl io::Write for RawStderr {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        // SAFETY: the bytes are valid for their length.
        let written = unsafe { libc::write(libc::STDERR_FILENO, bytes.as_ptr().cast(), bytes.len()) };
        usize::try_from(written).map_err(|_| io::Error::last_os_error())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

//! Shields the driver and the application from each other's floating-point modes and flags.

use std::marker::PhantomData;

/// While this lives, the thread rounds to nearest, keeps denormals and traps on nothing.
pub struct DefaultFloatState {
    saved: register::Word,
    thread: PhantomData<*const ()>,
}

impl DefaultFloatState {
    #[inline]
    pub fn enter() -> Self {
        let saved = register::read();
        if saved & !register::FLAGS != register::DEFAULT {
            register::write(register::DEFAULT);
        }
        Self { saved, thread: PhantomData }
    }
}

impl Drop for DefaultFloatState {
    #[inline]
    fn drop(&mut self) {
        if register::read() != self.saved {
            register::write(self.saved);
        }
    }
}

#[cfg(target_arch = "x86_64")]
mod register {
    use std::arch::asm;

    pub type Word = u32;
    pub const DEFAULT: Word = 0x1f80;
    pub const FLAGS: Word = 0x3f;

    #[inline]
    pub fn read() -> Word {
        let mut word = 0;
        // SAFETY: it writes four bytes to `word`.
        unsafe { asm!("stmxcsr [{}]", in(reg) &raw mut word, options(nostack, preserves_flags)) };
        word
    }

    #[inline]
    pub fn write(word: Word) {
        // SAFETY: the word is the mode that Rust assumes, or the caller's own on the way back to it.
        unsafe { asm!("ldmxcsr [{}]", in(reg) &raw const word, options(nostack)) };
    }
}

#[cfg(target_arch = "aarch64")]
mod register {
    use std::arch::asm;

    /// FPCR in the high half, and FPSR in the low one.
    pub type Word = u64;
    pub const DEFAULT: Word = 0;
    pub const FLAGS: Word = 0xffff_ffff;

    #[inline]
    pub fn read() -> Word {
        let (control, status): (u64, u64);
        // SAFETY: it only reads registers.
        unsafe {
            asm!("mrs {}, fpcr", "mrs {}, fpsr", out(reg) control, out(reg) status, options(nostack, preserves_flags))
        };
        control << 32 | status
    }

    #[inline]
    pub fn write(word: Word) {
        // SAFETY: the word is the mode that Rust assumes, or the caller's own on the way back to it.
        unsafe {
            asm!("msr fpcr, {}", "msr fpsr, {}", in(reg) word >> 32, in(reg) word & FLAGS, options(nostack))
        };
    }
}

//! How much memory the host has.
//!
//! # Why this is sound
//!
//! Each call only fills in a struct of integers that the caller owns, or takes no pointer.

#![allow(unsafe_code)]

/// The bytes of the memory and the swap space.
#[cfg(target_os = "linux")]
pub(super) fn total() -> Option<u64> {
    // SAFETY: see the module's comment.
    let (status, info) = unsafe {
        let mut info: libc::sysinfo = std::mem::zeroed();
        (libc::sysinfo(&raw mut info), info)
    };
    (status == 0).then(|| (info.totalram + info.totalswap) * u64::from(info.mem_unit))
}

/// The bytes of the memory alone, since macOS makes swap space as it goes.
#[cfg(all(unix, not(target_os = "linux")))]
pub(super) fn total() -> Option<u64> {
    // SAFETY: see the module's comment.
    let setting = |name| u64::try_from(unsafe { libc::sysconf(name) }).ok();
    Some(setting(libc::_SC_PHYS_PAGES)? * setting(libc::_SC_PAGESIZE)?)
}

/// The bytes of the memory and the page files.
#[cfg(windows)]
pub(super) fn total() -> Option<u64> {
    use windows_sys::Win32::System::SystemInformation::{GlobalMemoryStatusEx, MEMORYSTATUSEX};

    let length = size_of::<MEMORYSTATUSEX>() as u32;
    let mut status = MEMORYSTATUSEX { dwLength: length, ..Default::default() };
    // SAFETY: see the module's comment.
    (unsafe { GlobalMemoryStatusEx(&raw mut status) } != 0).then_some(status.ullTotalPageFile)
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    #[test]
    fn the_total_is_what_the_kernel_lists() {
        let listed = std::fs::read_to_string("/proc/meminfo").unwrap();
        let kib = |name: &str| -> u64 {
            let line = listed.lines().find_map(|line| line.strip_prefix(name)).unwrap();
            line.trim_end_matches("kB").trim().parse().unwrap()
        };
        // A container may list less than the host has.
        assert!(super::total().unwrap() >= (kib("MemTotal:") + kib("SwapTotal:")) << 10);
        assert!(super::total().unwrap() < 1 << 48);
    }
}

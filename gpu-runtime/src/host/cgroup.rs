//! The limit that Linux's control groups put on this process's memory, as containers, Slurm and
//! systemd set it. It may stand on the process's own group or on any above it.

use std::fs;
use std::path::{Component, Path};

#[derive(Clone, Copy)]
enum Version {
    One,
    Two,
}

fn lists_memory(controllers: &str) -> bool {
    controllers.split(',').any(|controller| controller == "memory")
}

impl Version {
    /// The process's group, from the lines `id:controllers:path` of `/proc/self/cgroup`.
    fn own_group(self, groups: &str) -> Option<&Path> {
        groups.lines().find_map(|line| {
            let (controllers, path) = line.split_once(':')?.1.split_once(':')?;
            let matches = match self {
                Self::One => lists_memory(controllers),
                Self::Two => controllers.is_empty(),
            };
            matches.then_some(Path::new(path))
        })
    }

    fn limit_file(self) -> &'static str {
        match self {
            Self::One => "memory.limit_in_bytes",
            Self::Two => "memory.max",
        }
    }
}

/// The lowest limit in bytes, if there is any. `root` is that of the file system.
pub(super) fn memory_limit(root: &Path) -> Option<u64> {
    let read = |name| {
        let bytes = fs::read(root.join("proc/self").join(name)).ok()?;
        Some(String::from_utf8_lossy(&bytes).into_owned())
    };
    let (groups, mounts) = (read("cgroup")?, read("mountinfo")?);
    mounts.lines().filter_map(|mount| limit_in_mount(root, mount, &groups)).min()
}

/// `mount` is `id parent device group folder options... - type source options`.
fn limit_in_mount(root: &Path, mount: &str, groups: &str) -> Option<u64> {
    let (place, kind) = mount.split_once(" - ")?;
    let version = match Vec::from_iter(kind.split(' '))[..] {
        ["cgroup2", ..] => Version::Two,
        ["cgroup", _, options] if lists_memory(options) => Version::One,
        _ => return None,
    };
    let mut paths = place.split(' ').skip(3).map(unescape);
    let (top_group, folder) = (paths.next()?, paths.next()?);
    let own = version.own_group(groups)?.strip_prefix(top_group).ok()?;
    if own.components().any(|part| part == Component::ParentDir) {
        return None;
    }
    let folder = root.join(folder.trim_start_matches('/'));
    let limits = own.ancestors().filter_map(|group| {
        let text = fs::read_to_string(folder.join(group).join(version.limit_file())).ok()?;
        // A group without a limit says `max`.
        text.trim().parse::<u64>().ok()
    });
    limits.min()
}

fn unescape(path: &str) -> String {
    path.replace("\\040", " ").replace("\\011", "\t").replace("\\134", "\\")
}

#[cfg(test)]
mod tests {
    use super::*;

    const VERSION_2: &str = "30 24 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw";

    /// `files` are below `/sys/fs/cgroup`.
    fn limit(groups: &str, mounts: &str, files: &[(&str, &str)]) -> Option<u64> {
        let root = tempfile::tempdir().unwrap();
        let write = |name: &str, text: &str| {
            let path = root.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, format!("{text}\n")).unwrap();
        };
        write("proc/self/cgroup", groups);
        write("proc/self/mountinfo", &format!("24 1 8:1 / / rw - ext4 /dev/sda1 rw\n{mounts}"));
        for (name, text) in files {
            write(&format!("sys/fs/cgroup/{name}"), text);
        }
        memory_limit(root.path())
    }

    #[test]
    fn the_lowest_limit_of_the_own_group_and_those_above_it_counts() {
        let files = [
            ("jobs/memory.max", "9000"),
            ("jobs/7/memory.max", "4000"),
            ("jobs/7/memory.swap.max", "500"),
            ("jobs/7/step/memory.max", "max"),
            ("jobs/8/memory.max", "1000"),
        ];
        assert_eq!(limit("0::/jobs/7/step", VERSION_2, &files), Some(4000));
        assert_eq!(limit("0::/jobs/8", VERSION_2, &files), Some(1000));
        assert_eq!(limit("0::/desktop", VERSION_2, &files), None);
    }

    #[test]
    fn version_1_is_read_from_the_hierarchy_that_has_the_memory_controller() {
        let mounts = "31 24 0:27 / /sys/fs/cgroup/unified rw - cgroup2 cgroup2 rw\n\
                      32 24 0:28 / /sys/fs/cgroup/cpu rw - cgroup cgroup rw,cpu\n\
                      33 24 0:29 / /sys/fs/cgroup/memory rw - cgroup cgroup rw,blkio,memory";
        let files = [
            ("memory/memory.limit_in_bytes", "9223372036854771712"),
            ("memory/job/memory.limit_in_bytes", "3000"),
            ("memory/other/memory.limit_in_bytes", "10"),
        ];
        let groups = "5:cpu:/other\n4:blkio,memory:/job/task\n0::/other";
        assert_eq!(limit(groups, mounts, &files), Some(3000));
    }

    #[test]
    fn a_container_finds_its_group_at_the_top_of_the_mount() {
        let files = [("memory.max", "2000")];
        assert_eq!(limit("0::/", VERSION_2, &files), Some(2000));
        let subtree = r"30 24 0:26 /pod\134x2d1 /sys/fs/cgroup ro - cgroup2 cgroup2 rw";
        assert_eq!(limit(r"0::/pod\x2d1", subtree, &files), Some(2000));
        // These mounts show groups that the process is not in.
        assert_eq!(limit("0::/elsewhere", subtree, &files), None);
        assert_eq!(limit("0::/../elsewhere", VERSION_2, &files), None);
    }

    #[test]
    fn a_system_without_control_groups_has_no_limit() {
        assert_eq!(memory_limit(tempfile::tempdir().unwrap().path()), None);
    }
}

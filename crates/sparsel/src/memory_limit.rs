//! The memory limit of a run, and the error for exceeding it.

use std::sync::LazyLock;

use sparsel_core::MemoryBudget;
use sysinfo::{Process, ProcessRefreshKind, ProcessesToUpdate, System};

use crate::error::Error;
use crate::message::{Message, message};
use crate::option_name::OptionName;
use crate::text::format_bytes;

/// Requests below this size skip the query of the system's limits, which takes a millisecond.
const ASSUMED_AVAILABLE_BYTES: f64 = 50e6;

/// The memory limit of a run: `--memory`, or else the limit of this process.
#[derive(Clone, Copy)]
pub(crate) struct MemoryLimit {
    pub gigabytes: Option<f64>,
}

impl MemoryLimit {
    pub fn get_limit_bytes(self) -> f64 {
        static PROCESS_LIMIT: LazyLock<f64> = LazyLock::new(|| {
            [read_physical_limit(), read_address_space_limit()]
                .into_iter()
                .flatten()
                .fold(f64::INFINITY, f64::min)
        });
        self.gigabytes.map_or_else(|| *PROCESS_LIMIT, |gigabytes| gigabytes * 1e9)
    }

    pub fn has_capacity(self, bytes: f64) -> bool {
        (bytes < ASSUMED_AVAILABLE_BYTES && self.gigabytes.is_none()) || bytes <= self.get_limit_bytes()
    }

    /// Creates the budget in which the core reserves its workspaces.
    pub fn create_budget(self) -> MemoryBudget {
        MemoryBudget::new(move |bytes| self.has_capacity(bytes as f64))
    }

    /// Returns the error for `subject`, which needs at least `required_bytes` and should fit in `sufficient_bytes`.
    pub fn build_error(
        self,
        subject: &str,
        required_bytes: f64,
        sufficient_bytes: Option<f64>,
        mut suggestions: Vec<Message>,
    ) -> Error {
        let limit_name = if self.gigabytes.is_some() {
            message!("{} allows", OptionName::Memory)
        } else {
            "this process may use".into()
        };
        suggestions.push(match (self.gigabytes, sufficient_bytes) {
            (Some(_), Some(bytes)) => {
                message!("raise {} to {}", OptionName::Memory, (bytes / 1e7).ceil() / 100.0)
            }
            (Some(_), None) => message!("raise {}", OptionName::Memory),
            (None, _) => "give the process more memory".into(),
        });
        Error::MemoryLimit(message!(
            "{subject} needs at least {} of memory, and {} {}; {}",
            format_bytes(required_bytes),
            limit_name,
            format_bytes(self.get_limit_bytes()),
            Message::join(suggestions, ", ", " or ")
        ))
    }
}

pub(crate) fn suggest_fewer_columns() -> Message {
    message!("choose fewer columns with {}", OptionName::Features)
}

/// The lowest of the machine's memory and the limits of this process's cgroup and its ancestors.
fn read_physical_limit() -> Option<f64> {
    let mut system = System::new().ok()?;
    system.refresh_memory();
    let pid = sysinfo::get_current_pid().ok()?;
    system.refresh_processes_specifics(
        ProcessesToUpdate::Some(&[pid]),
        false,
        ProcessRefreshKind::nothing().without_tasks(),
    );
    let cgroup_limits = system.process(pid).and_then(Process::cgroup_limits);
    let bytes = cgroup_limits.map_or(system.total_memory(), |limits| limits.total_memory);
    (bytes > 0).then_some(bytes as f64)
}

/// The usable part of this process's address space, which `ulimit -v` and `ulimit -d` limit on Linux.
fn read_address_space_limit() -> Option<f64> {
    cfg_select! {
        target_os = "linux" => {
            /// The rest is for thread stacks, the allocator's arenas and capacity that is never written.
            const USABLE_FRACTION: f64 = 0.75;
            let resources = [rlimit::Resource::AS, rlimit::Resource::DATA];
            let bytes = resources.into_iter().filter_map(|resource| resource.get_soft().ok()).min()?;
            Some(USABLE_FRACTION * bytes as f64)
        }
        _ => None,
    }
}

//! The observer that makes findings. It hands each event to the checks that need it.

use std::sync::{Arc, Mutex};

use super::budget::{Account, Charge};
use super::case::Case;
use super::cluster::{Cluster, Member, Starting};
use super::copies::InFlight;
use super::leases::{Groups, Leases};
use super::log::Log;
use super::named::NamedBarriers;
use super::phases::Barriers;
use super::proxy::Unfenced;
use super::race::{Detector, Races};
use super::registers::Registers;
use super::uninit::Tracker;
use super::warpgroups::Warpgroups;
use super::{Effect, masks, overflow};
use crate::backend::cpu::Launch;
use crate::backend::interpreter::{
    Action, Inbox, Instruction, Interest, Meeting, Observer, Pc, Program, Transfer, Watcher,
};
use crate::error::Error;
use crate::ir::{Pipeline, RANK_STRIDE, Reach, RegionId, Space, Stmt, UnitCall, UnitOp, WarpOp};
use crate::launch::Scene;
use crate::sync::{lock, unpoisoned};

pub(super) struct Checker<'a> {
    program: &'a Program,
    launch: &'a Launch<'a>,
    account: Arc<Account>,
    races: Races,
    /// For each region, the remote one that stands for it, if other blocks reach it.
    remotes: Vec<Option<RegionId>>,
    /// `None` if the blocks of a cluster have nothing to do with each other.
    clusters: Option<Starting<'a>>,
    log: Mutex<Log>,
    pub inbox: Option<Arc<Inbox>>,
}

struct BlockChecker<'c, 'a> {
    checker: &'c Checker<'a>,
    case: Case<'a>,
    races: Detector<'c>,
    uninit: Tracker<'a>,
    copies: InFlight,
    groups: Groups,
    leases: Leases,
    unfenced: Unfenced,
    /// Unless its cluster keeps them.
    barriers: Barriers,
    named: NamedBarriers,
    warpgroups: Warpgroups,
    registers: Registers,
    member: Option<Member<'a>>,
    /// For what the checks above keep of one block, as of its last pause.
    charge: Charge,
}

impl<'a> Checker<'a> {
    pub fn new(program: &'a Program, launch: &'a Launch<'a>, account: &Arc<Account>) -> Self {
        let (kernel, races) = (&program.kernel, Races::new(program, launch, account));
        let remotes =
            (0..kernel.regions.len() as u32).map(|at| kernel.remote(RegionId(at))).collect();
        let meets = || program.steps.iter().any(|step| step.reach() == Some(Reach::Cluster));
        let has_clusters = !races.is_plain() && (meets() || kernel.has_remote());
        let clusters = has_clusters.then(Starting::default);
        Self {
            program,
            launch,
            account: account.clone(),
            races,
            remotes,
            clusters,
            log: Mutex::default(),
            inbox: None,
        }
    }

    fn scene(&self) -> Scene<'a> {
        Scene { kernel: &self.program.kernel, grid: self.launch.grid, block: self.launch.block }
    }

    pub fn finish(self, result: Result<(), Error>) -> Result<(), Error> {
        let scene = self.scene();
        unpoisoned(self.log.into_inner()).conclude(scene, result)
    }
}

impl Observer for Checker<'_> {
    fn watcher(&self) -> Box<dyn Watcher + '_> {
        Box::new(BlockChecker {
            checker: self,
            case: Case {
                program: self.program,
                launch: self.launch,
                scene: self.scene(),
                block: 0,
                log: Log::telling(self.inbox.clone()),
            },
            races: Detector::new(&self.races, &self.program.kernel, self.launch),
            uninit: Tracker::new(&self.program.kernel, self.launch),
            copies: InFlight::default(),
            groups: Groups::default(),
            leases: Leases::default(),
            unfenced: if self.races.is_plain() {
                Unfenced::default()
            } else {
                Unfenced::new(&self.program.kernel, false)
            },
            barriers: Barriers::default(),
            named: NamedBarriers::default(),
            warpgroups: Warpgroups::default(),
            registers: Registers::default(),
            member: None,
            charge: Charge::new(&self.account, 0),
        })
    }
}

impl BlockChecker<'_, '_> {
    fn unit(&mut self, at: &Instruction<'_>, call: &UnitCall) {
        let Self { case, races, groups, unfenced, .. } = self;
        let mut cluster = self.member.as_ref().map(Member::cluster);
        let rank = self.member.as_ref().map_or(0, |member| member.rank);
        let barriers = cluster.as_mut().map_or(&mut self.barriers, |it| &mut it.barriers);
        barriers.execute(case, (races, rank), at, call);
        self.named.execute(case, races, at, call);
        let (of_cluster, remote) =
            cluster.as_deref_mut().map(|it| (&it.races, &mut it.unfenced)).unzip();
        let mut unfenced = Vec::from_iter([unfenced].into_iter().chain(remote));
        self.copies.execute(case, (races, of_cluster), &mut unfenced, at, call);
        // A bulk copy has a fence of its own.
        if matches!(call.op, UnitOp::ProxyFence | UnitOp::Source { bulk: true }) {
            unfenced.iter_mut().for_each(|writes| writes.fence(races, at));
        }
        groups.execute(at, call.op);
        for leases in
            [&mut self.leases].into_iter().chain(cluster.as_mut().map(|it| &mut it.leases))
        {
            leases.execute(case, (races, groups), at, call);
        }
        self.warpgroups.execute(case, (races, groups), at, call);
        if call.op == UnitOp::SetRegisters {
            self.registers.set(races, at, call.constant(0));
        }
    }

    /// Compares an access with those of other threads, and with the work of the units.
    fn check_order(
        &mut self,
        cluster: Option<&mut Cluster<'_>>,
        at: &Instruction<'_>,
        transfer: &Transfer<'_>,
    ) {
        let Some(stmt) = at.step.stmt().filter(|_| !at.step.stands_in) else { return };
        let Self { case, races, copies, groups, unfenced, .. } = self;
        let space = &case.scene.kernel.region(transfer.region).space;
        let (of_cluster, barriers, (leases, unfenced)) = match cluster {
            Some(Cluster { races, barriers, leases, unfenced: remote, .. }) => {
                let is_remote = matches!(space, Space::Remote { .. });
                (
                    Some(&*races),
                    &*barriers,
                    if is_remote { (leases, remote) } else { (&mut self.leases, unfenced) },
                )
            }
            None => (None, &self.barriers, (&mut self.leases, unfenced)),
        };
        let call = if let Stmt::Unit(call) = stmt { Some(call) } else { None };
        let lane = at.lanes.trailing_zeros() as usize;
        if let Some(UnitOp::Lease { until: Some(Pipeline::Products), .. }) = call.map(|it| it.op) {
            let address = u64::from(transfer.region.0) << 32 | transfer.offsets[lane];
            self.warpgroups.call(case, races, at, address);
        }
        let can_change = space.is_shared() || matches!(space, Space::Global { writable: true, .. });
        let Some((effect, _)) = Effect::of(stmt).filter(|_| can_change) else {
            return races.access(case, of_cluster, at, transfer);
        };
        let mut compare = |races: &mut Detector<'_>| {
            copies.access(case, at, transfer, effect);
            leases.access(case, races, (at, transfer), effect);
            match call.map(|call| call.op) {
                Some(UnitOp::Lease { .. }) => unfenced.lease(case, races, (at, transfer)),
                None if effect.writes() => {
                    unfenced.write(races, (at.pc, at.warp, at.lanes), transfer)
                }
                _ => {}
            }
            races.access(case, of_cluster, at, transfer);
        };
        match call.map(|call| call.op) {
            Some(UnitOp::Lease { until: None, .. }) => {
                races.as_tensor_copy(at.thread(lane), compare)
            }
            _ => compare(races),
        }
        if let Some(call) = call.filter(|call| call.op.is_bulk()) {
            leases.begin(case.block, (barriers, groups), (at, transfer), call);
        }
    }
}

impl Watcher for BlockChecker<'_, '_> {
    fn start(&mut self, block: usize) -> bool {
        self.case.block = block;
        self.races.start(block);
        self.uninit.start();
        self.barriers.start();
        let Checker { program, launch, ref races, ref clusters, .. } = *self.checker;
        let warps = launch.block.count().div_ceil(32);
        self.copies.start(warps);
        self.groups.start(32 * warps);
        self.leases.clear();
        self.unfenced.start();
        self.named.start();
        self.warpgroups.start(warps);
        self.registers
            .start(warps, program.kernel.options.starting_registers().unwrap_or_default());
        self.member = clusters.as_ref().map(|it| it.join(races, &program.kernel, launch, block));
        true
    }

    fn needs_every_step(&self, warp: usize) -> bool {
        self.uninit.is_following(warp)
    }

    fn interest(&self, region: RegionId) -> Interest {
        if !self.checker.races.is_plain() || !self.races.ignores(region) {
            return Interest::Everything;
        }
        self.uninit.interest(region, self.checker.races.has_one_size(region))
    }

    fn execute(&mut self, instruction: &Instruction<'_>) {
        match instruction.step.action {
            Action::Do(Stmt::CheckOverflow { op, a, b }) => {
                let unknown = |operand| self.uninit.undefined(instruction.warp, operand);
                let lanes = instruction.lanes & !unknown(a) & !unknown(b);
                overflow::check(&mut self.case, instruction, lanes, op, [a, b]);
            }
            Action::Do(Stmt::Fence(scope)) => self.races.fence(instruction, scope),
            Action::Do(Stmt::Unit(ref call)) => {
                // A warp that has yet to gather will come here again.
                if instruction.lanes == u32::MAX || !call.op.needs_whole_warp() {
                    self.unit(instruction, call);
                }
                self.uninit.execute(&mut self.case, instruction);
            }
            _ => self.uninit.execute(&mut self.case, instruction),
        }
    }

    fn access(&mut self, instruction: &Instruction<'_>, transfer: &Transfer<'_>) {
        // Without units and clusters, an access can only race or be undefined.
        if self.checker.races.is_plain() {
            self.races.access(&mut self.case, None, instruction, transfer);
            return self.uninit.access(&mut self.case, instruction, transfer);
        }
        let remote = self.checker.remotes[transfer.region.index()];
        let is_bulk =
            matches!(instruction.step.stmt(), Some(Stmt::Unit(call)) if call.op.is_bulk());
        let Some(member) = self.member.take_if(|_| remote.is_some() || is_bulk) else {
            self.check_order(None, instruction, transfer);
            return self.uninit.access(&mut self.case, instruction, transfer);
        };
        let mut cluster = member.cluster();
        if let Some(region) = remote {
            // A block's accesses to its own part are checked as remote ones are.
            let start = if region == transfer.region { 0 } else { member.rank * RANK_STRIDE };
            let offsets = &transfer.offsets.map(|offset| offset.wrapping_add(start as u64));
            let transfer = &Transfer { region, offsets, ..*transfer };
            if !instruction.step.stands_in {
                cluster.visit(&mut self.case, &self.races, member.rank, (instruction, transfer));
            }
            self.check_order(Some(&mut cluster), instruction, transfer);
            self.uninit.access_remote(&mut self.case, &mut cluster.contents, instruction, transfer);
        } else {
            self.check_order(Some(&mut cluster), instruction, transfer);
            self.uninit.access(&mut self.case, instruction, transfer);
        }
        drop(cluster);
        self.member = Some(member);
    }

    fn meet(&mut self, meeting: &Meeting<'_>) {
        masks::check(&mut self.case, meeting);
        match self.case.program.steps[meeting.calls[0].0].stmt() {
            Some(Stmt::Warp { op: WarpOp::Sync, .. }) => {
                self.races.sync_warp(&mut self.case, meeting)
            }
            _ => self.uninit.meet(&self.case, meeting),
        }
    }

    fn arrive(&mut self, reach: Reach) {
        if let Some(member) = self.member.as_ref().filter(|_| reach == Reach::Cluster) {
            self.races.arrive(&mut member.cluster().races);
        }
    }

    fn barrier(&mut self, pc: Pc) {
        self.races.barrier();
        self.races.begin_interval(pc + 1);
        self.leases.barrier();
        self.unfenced.barrier();
        let reach = self.case.program.steps[pc].reach();
        let mut cluster = self.member.as_ref().map(Member::cluster);
        match (reach, &mut cluster) {
            (Some(Reach::Grid), _) => self.races.pass_grid_barrier(),
            (Some(Reach::Cluster), Some(cluster)) => {
                cluster.has_met = true;
                cluster.leases.barrier();
                cluster.unfenced.barrier();
                self.races.leave(&cluster.races);
            }
            _ => return,
        }
        let races = (&mut self.races, cluster.as_ref().map(|it| &it.races));
        self.copies.outlast(&mut self.case, races);
        self.leases.outlast(&mut self.case, &mut self.races);
        // Within the block, those two alone say when the work has ended.
        if !self.copies.is_idle() || !self.leases.is_empty() {
            self.races.barrier();
        }
    }

    fn pause(&mut self, finished: bool) -> Result<(), Error> {
        if finished {
            self.leases.exit(&mut self.case, &mut self.races, None);
            self.warpgroups.exit(&mut self.case);
            self.registers.exit(&mut self.case);
        }
        if let Some(member) = self.member.take_if(|_| finished) {
            // What it wrote before it returned is ordered by the next barrier.
            let mut cluster = member.cluster();
            cluster.leases.exit(&mut self.case, &mut self.races, Some(member.rank));
            self.races.arrive(&mut cluster.races);
            cluster.exit(&mut self.case, &self.races, member.rank);
        }
        let kernel = self.case.scene.kernel.name;
        self.races.pause(kernel)?;
        let of_units = self.copies.bytes()
            + self.leases.bytes()
            + self.unfenced.bytes()
            + self.barriers.bytes()
            + self.warpgroups.bytes()
            + self.registers.bytes();
        let Self { case, races, uninit, member, charge, checker, .. } = self;
        charge.set(case.log.bytes() + races.bytes() + uninit.bytes() + of_units);
        if let Some(member) = member {
            member.cluster().charge();
        }
        checker.account.settle(kernel, &checker.launch.delay)
    }
}

impl Drop for BlockChecker<'_, '_> {
    fn drop(&mut self) {
        match &self.member {
            Some(member) => member.cluster().barriers.stop(&mut self.case),
            None => self.barriers.stop(&mut self.case),
        }
        let mut log = lock(&self.checker.log);
        log.absorb(std::mem::take(&mut self.case.log));
    }
}

#[cfg(test)]
mod tests;

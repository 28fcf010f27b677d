//! The observer that makes findings. It hands each event to the checks that need it.

use std::sync::{Arc, Mutex};

use super::budget::{Account, Charge};
use super::case::Case;
use super::cluster::{Member, Starting};
use super::copies::InFlight;
use super::log::Log;
use super::phases::Barriers;
use super::race::{Detector, Races};
use super::uninit::Tracker;
use super::{masks, overflow};
use crate::backend::cpu::Launch;
use crate::backend::interpreter::{
    Action, Instruction, Meeting, Observer, Pc, Program, Transfer, Watcher,
};
use crate::error::Error;
use crate::ir::{RANK_STRIDE, Reach, RegionId, Stmt, WarpOp};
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
}

struct BlockChecker<'c, 'a> {
    checker: &'c Checker<'a>,
    case: Case<'a>,
    races: Detector<'c>,
    uninit: Tracker<'a>,
    copies: InFlight,
    barriers: Barriers,
    member: Option<Member<'a>>,
    /// For what the checks above keep of one block, as of its last pause.
    charge: Charge,
}

impl<'a> Checker<'a> {
    pub fn new(program: &'a Program, launch: &'a Launch<'a>, account: &Arc<Account>) -> Self {
        let (kernel, races) = (&program.kernel, Races::new(program, launch, account));
        let remotes =
            (0..kernel.regions.len() as u32).map(|at| kernel.remote(RegionId(at))).collect();
        let meets = program.steps.iter().any(|step| step.reach() == Some(Reach::Cluster));
        let clusters = (meets || kernel.has_remote()).then(Starting::default);
        Self {
            program,
            launch,
            account: account.clone(),
            races,
            remotes,
            clusters,
            log: Mutex::default(),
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
                log: Log::default(),
            },
            races: Detector::new(&self.races, self.launch),
            uninit: Tracker::new(&self.program.kernel, self.launch),
            copies: InFlight::default(),
            barriers: Barriers::default(),
            member: None,
            charge: Charge::new(&self.account, 0),
        })
    }
}

impl Watcher for BlockChecker<'_, '_> {
    fn start(&mut self, block: usize) -> bool {
        self.case.block = block;
        self.races.start(block);
        self.uninit.start();
        self.barriers.start();
        let Checker { program, launch, ref races, ref clusters, .. } = *self.checker;
        self.copies.start(launch.block.count().div_ceil(32));
        self.member = clusters.as_ref().map(|it| it.join(races, &program.kernel, launch, block));
        true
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
                self.barriers.execute(&mut self.case, &mut self.races, instruction, call);
                let cluster = self.member.as_ref().map(Member::cluster);
                let races = (&mut self.races, cluster.as_ref().map(|it| &it.races));
                self.copies.execute(&mut self.case, races, instruction, call);
                self.uninit.execute(&mut self.case, instruction);
            }
            _ => self.uninit.execute(&mut self.case, instruction),
        }
    }

    fn access(&mut self, instruction: &Instruction<'_>, transfer: &Transfer<'_>) {
        let Self { case, races, uninit, copies, barriers, .. } = self;
        let remote = self.checker.remotes[transfer.region.index()];
        let Some((region, member)) = remote.zip(self.member.as_ref()) else {
            copies.access(case, (races, barriers), instruction, transfer);
            races.access(case, None, instruction, transfer);
            return uninit.access(case, instruction, transfer);
        };
        // A block's accesses to its own part are checked as remote ones are.
        let start = if region == transfer.region { 0 } else { (member.rank * RANK_STRIDE) as u64 };
        let offsets = &transfer.offsets.map(|offset| offset.wrapping_add(start));
        let (transfer, cluster) =
            (&Transfer { region, offsets, ..*transfer }, &mut *member.cluster());
        cluster.visit(case, races, member.rank, (instruction, transfer));
        copies.access(case, (races, barriers), instruction, transfer);
        races.access(case, Some(&cluster.races), instruction, transfer);
        uninit.access_remote(case, &mut cluster.contents, instruction, transfer);
    }

    fn meet(&mut self, meeting: &Meeting<'_>) {
        masks::check(&mut self.case, meeting);
        match self.case.program.steps[meeting.calls[0].0].stmt() {
            Some(Stmt::Warp { op: WarpOp::Sync, .. }) => self.races.sync_warp(meeting),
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
        self.copies.barrier();
        let reach = self.case.program.steps[pc].reach();
        let mut cluster = self.member.as_ref().map(Member::cluster);
        match (reach, &mut cluster) {
            (Some(Reach::Grid), _) => self.races.pass_grid_barrier(),
            (Some(Reach::Cluster), Some(cluster)) => {
                cluster.has_met = true;
                self.races.leave(&cluster.races);
            }
            _ => return,
        }
        self.copies
            .outlast(&mut self.case, (&mut self.races, cluster.as_ref().map(|it| &it.races)));
    }

    fn pause(&mut self, finished: bool) -> Result<(), Error> {
        if finished {
            self.copies.exit(&mut self.case);
        }
        if let Some(member) = self.member.take_if(|_| finished) {
            // What it wrote before it returned is ordered by the next barrier.
            let mut cluster = member.cluster();
            self.races.arrive(&mut cluster.races);
            cluster.exit(&mut self.case, &self.races, member.rank);
        }
        let kernel = self.case.scene.kernel.name;
        self.races.pause(kernel)?;
        let Self { case, races, uninit, copies, barriers, member, charge, checker } = self;
        charge.set(
            case.log.bytes() + races.bytes() + uninit.bytes() + copies.bytes() + barriers.bytes(),
        );
        if let Some(member) = member {
            member.cluster().charge();
        }
        checker.account.settle(kernel, &checker.launch.delay)
    }
}

impl Drop for BlockChecker<'_, '_> {
    fn drop(&mut self) {
        let mut log = lock(&self.checker.log);
        log.absorb(std::mem::take(&mut self.case.log));
    }
}

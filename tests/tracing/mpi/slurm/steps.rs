//! Which of Slurm's processes are ranks, and of which launch.

use std::fs;

use super::Slurm;
use crate::mpi::launch::{eventually, summaries};
use crate::mpi::tasks::{TRACED, gaps, ranks, writers};

#[test]
fn tasks_are_ranks_even_without_mpi() {
    let Some(slurm) = Slurm::start() else { return };
    for plugin in ["none", "pmi2", "pmix"] {
        let task = "exec ../wakeline run -o ../job.wake -- ../task t$SLURM_PROCID hold";
        let step = format!("srun -N2 -n3 --mpi={plugin} sh -c '{task}'");
        let step = slurm.shell(&step).start();
        slurm.await_tasks(&["t0", "t1", "t2"]);
        slurm.resume_tasks();
        let outcome = step.wait();
        assert!(outcome.status.success(), "{outcome:#?}");
        assert_eq!(summaries(&outcome.stderr), 1, "{outcome:#?}");
        assert_eq!(slurm.writers_by_log(), [ranks("t", 3)], "{plugin}");
        assert_eq!(gaps(&slurm.log()), [""; 0]);
        slurm.assert_tidy();
        slurm.reset();
    }
}

#[test]
fn a_task_that_starts_after_the_others_have_ended_joins_their_log() {
    let Some(slurm) = Slurm::start() else { return };
    let late = "until [ $SLURM_PROCID = 0 ] || [ -e ../job.wake ]; do sleep 0.05; done";
    let step = format!("srun -n2 sh -c '{late}; {TRACED} ../task t$SLURM_PROCID'");
    slurm.shell(&step).succeed();
    assert_eq!(slurm.writers_by_log(), [ranks("t", 2)]);
    slurm.assert_tidy();
}

#[test]
fn array_tasks_and_steps_with_one_log_name_stay_apart() {
    let Some(slurm) = Slurm::start() else { return };
    let script = format!(
        "#!/bin/sh
        for step in a b; do
            srun -N2 -n2 --overlap sh -c '{TRACED} ../task $0$SLURM_PROCID hold' \
                $SLURM_ARRAY_TASK_ID$step &
        done
        wait"
    );
    fs::write(slurm.scratch.path("script"), script).unwrap();
    slurm.shell("sbatch -N2 --array=1-2 ../script").succeed();
    slurm.await_tasks(&["1a0", "1a1", "1b0", "1b1", "2a0", "2a1", "2b0", "2b1"]);
    slurm.resume_tasks();
    slurm.await_no_jobs();
    let expected = ["1a", "1b", "2a", "2b"].map(|step| ranks(step, 2));
    assert_eq!(slurm.writers_by_log(), expected);
    slurm.assert_tidy();
}

#[test]
fn ranks_of_an_unknown_launcher_keep_each_others_logs() {
    let Some(slurm) = Slurm::start() else { return };
    let task =
        format!("exec env -i TMPDIR=$TMPDIR HOME=$HOME {TRACED} ../task t$SLURM_PROCID hold");
    let step = slurm.shell(&format!("srun -N2 -n4 sh -c '{task}'")).start();
    slurm.await_tasks(&["t0", "t1", "t2", "t3"]);
    slurm.resume_tasks();
    step.wait().success();
    let expected = [0, 1, 2, 3].map(|task| vec![(None, format!("t{task}"))]);
    assert_eq!(slurm.writers_by_log(), expected);
}

#[test]
fn what_is_typed_or_submitted_in_a_tasks_shell_is_no_rank() {
    let Some(slurm) = Slurm::start() else { return };
    for plugin in ["none", "pmi2"] {
        let typed = format!(
            "../wakeline run -q -o typed.wake -- ../task typed
            sbatch -n1 --wrap '../wakeline run -q -o submitted.wake -- ../task submitted'
            sbatch -n1 --wrap 'exec ../wakeline run -q -o exec.wake -- ../task exec'
            srun -n2 --overlap sh -c '{TRACED} ../task t$SLURM_PROCID' </dev/null
            exit\n"
        );
        fs::write(slurm.scratch.path("typed"), typed).unwrap();
        let keys = "cat ../typed; until [ -e ended ]; do sleep 0.05; done";
        let shell = format!("srun -n2 --mpi={plugin} --pty bash --norc; : > ended");
        let session = format!("({keys}) | script -qec '{shell}' /dev/null");
        slurm.shell(&session).env("HISTFILE", "").succeed();
        slurm.await_no_jobs();
        for name in ["typed", "submitted", "exec"] {
            let log = crate::support::Log::at(&slurm.scratch.work().join(format!("{name}.wake")));
            assert_eq!(writers(&log), [(None, name.into())], "{plugin}");
            assert_eq!(gaps(&log), [""; 0]);
        }
        assert_eq!(writers(&slurm.log()), ranks("t", 2));
        slurm.reset();
    }
}

#[test]
fn a_signal_to_the_step_reaches_each_task_once() {
    const SIGNALS: u64 = 5;
    let Some(slurm) = Slurm::start() else { return };
    let step = format!("srun -N2 -n2 sh -c 'exec {TRACED} ../task t$SLURM_PROCID hold'");
    let step = slurm.shell(&step).start();
    slurm.await_tasks(&["t0", "t1"]);
    let received = |task| fs::metadata(slurm.scratch.logged(&format!("t{task}.signals")));
    let received = || [0, 1].map(|task| received(task).unwrap().len());
    for sent in 1..=SIGNALS {
        slurm.shell("scancel --signal=USR1 1.0").succeed();
        eventually("the signal", || received().iter().all(|it| *it >= sent));
        // Two that arrive together count as one, so a second copy is given time to come alone.
        std::thread::sleep(std::time::Duration::from_millis(200));
    }
    slurm.resume_tasks();
    step.wait().success();
    assert_eq!(received(), [SIGNALS; 2]);
    assert_eq!(writers(&slurm.log()), ranks("t", 2));
}

#[test]
fn one_run_around_srun_warns_only_of_other_nodes() {
    let Some(slurm) = Slurm::start() else { return };
    let script = format!("{TRACED} srun -n 2 sh -c '../task t$SLURM_PROCID'");
    fs::write(slurm.scratch.path("script"), format!("#!/bin/sh\n{script}")).unwrap();
    for (nodes, traced) in [(1, 2), (2, 1)] {
        let job = format!("sbatch -N{nodes} -n2 -o output ../script");
        slurm.shell(&job).succeed();
        slurm.await_no_jobs();
        assert_eq!(writers(&slurm.log()), ranks("t", traced));
        assert_eq!(fs::read(slurm.scratch.logged("t1")).unwrap(), b"x");
        let output = fs::read_to_string(slurm.scratch.logged("output")).unwrap();
        for words in ["srun -n 2 wakeline run -q -o ", "lacks rank 1 "] {
            assert_eq!(output.contains(words), nodes > 1, "{output}");
        }
        slurm.reset();
    }
}

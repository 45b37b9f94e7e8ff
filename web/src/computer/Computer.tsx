import { useEffect, useState } from "preact/hooks";

import type { ComputerState, CostClass } from "../api/schema";
import { whilePresent } from "../app/presence";
import { sleep } from "../app/time";
import { Button, IconButton } from "../ui/buttons";
import { Icon } from "../ui/Icon";
import { Loaded, useLoad } from "../ui/load";
import { Column, Screen } from "../ui/Screen";
import { momentOf, sentence } from "../ui/words";
import "./computer.css";
import { computer, lookAtComputer, wake } from "./errands";
import { Files } from "./Files";

const STARTING_POLL_MS = 2000;

const POWERS = { asleep: "Asleep", starting: "Starting your computer", ready: "Awake", unavailable: "Unavailable" };
const HOSTS: Partial<Record<CostClass, string>> = {
  local: "On your home machine",
  ec2: "In the cloud",
  fargate: "In the cloud",
};

function Status({ power, host, reason, saved_at }: ComputerState) {
  const saved = saved_at ? `Last saved ${momentOf(saved_at)}` : "Nothing saved yet";
  return (
    <div class="card power" data-power={power}>
      <span class="emblem">
        {power === "starting" ? <span class="spinner" /> : <Icon name={power === "asleep" ? "moon" : "computer"} />}
      </span>
      <div class="grow" role="status">
        <strong>{POWERS[power]}</strong>
        <p class="quiet small">{[host && HOSTS[host], saved].filter(Boolean).join(" · ")}</p>
        {reason && <p class="bad small">{sentence(reason)}</p>}
      </div>
      {(power === "asleep" || power === "unavailable") && (
        <Button class="button primary" onClick={wake}>
          Wake
        </Button>
      )}
    </div>
  );
}

async function watchStart(signal: AbortSignal): Promise<void> {
  while (!signal.aborted) {
    await sleep(STARTING_POLL_MS, signal);
    if (!signal.aborted) await lookAtComputer(signal).catch(() => {});
  }
}

export function Computer() {
  const look = useLoad(lookAtComputer, []);
  const [refreshes, setRefreshes] = useState(0);
  const state = computer.value;
  useEffect(() => (state?.power === "starting" ? whilePresent(watchStart) : undefined), [state?.power]);

  const refresh = () => look.reload().then(() => setRefreshes(refreshes + 1));
  return (
    <Screen title="Computer" actions={<IconButton icon="refresh" label="Refresh" onClick={refresh} />}>
      <Column>
        <Loaded from={look}>
          {(first) => (
            <>
              <Status {...(state ?? first)} />
              {state?.power === "ready" ? (
                <Files key={refreshes} />
              ) : (
                <p class="quiet">
                  Your bots share this computer, and its files last while it sleeps. It wakes when a bot needs it, or
                  when you wake it to see the files. Looking at this page never does.
                </p>
              )}
            </>
          )}
        </Loaded>
      </Column>
    </Screen>
  );
}

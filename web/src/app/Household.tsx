import { useEffect } from "preact/hooks";

import { ChannelList } from "../channels/ChannelList";
import { channels, hasLoaded, pollChannels, pollFailure, watchChannels } from "../channels/channels";
import { ChannelView } from "../chat/ChannelView";
import { Icon } from "../ui/Icon";
import { lazy } from "../ui/lazy";
import { Screen } from "../ui/Screen";
import { Empty, Failure, Spinner } from "../ui/states";
import { isIdle, isOnline, isWide } from "./presence";
import { address, navigate } from "./router";

const Computer = lazy(async () => (await import("../computer/Computer")).Computer);
const Settings = lazy(async () => (await import("../settings/Settings")).Settings);

function LatestChannel() {
  const id = channels.value[0]?.id;
  useEffect(() => {
    if (id) navigate(`/channels/${id}`, { replace: true });
  }, [id]);
  return null;
}

function Content() {
  const [, area, id] = address.value.pathname.split("/");
  if (!area) return isWide.value ? <LatestChannel /> : <ChannelList />;
  if (area === "channels" && id) return <ChannelView key={id} id={id} />;
  if (area === "computer") return <Computer />;
  if (area === "settings") return <Settings section={id} />;
  return (
    <Screen title="Not found">
      <Empty icon="search" title="There is no such page">
        <a href="/">Go to your channels</a>
      </Empty>
    </Screen>
  );
}

function Opening() {
  if (!isOnline.value) return <Empty icon="offline" title="Your channels will load when you are back online" />;
  return pollFailure.value ? <Failure error={pollFailure.value} retry={() => pollChannels()} /> : <Spinner />;
}

export function Household() {
  useEffect(watchChannels, []);
  return (
    <div class="household">
      {isWide.value && hasLoaded.value && (
        <aside class="sidebar">
          <button class="button skip" onClick={() => document.querySelector<HTMLElement>("main h1")?.focus()}>
            Skip to the content
          </button>
          <ChannelList />
        </aside>
      )}
      <main>
        <div role="status">
          {!isOnline.value && (
            <p class="offline">
              <Icon name="offline" /> You are offline
            </p>
          )}
          {isOnline.value && isIdle.value && (
            <p class="offline paused">
              <Icon name="pause" /> Updates are paused until you tap or type
            </p>
          )}
        </div>
        {hasLoaded.value ? <Content /> : <Opening />}
      </main>
    </div>
  );
}

package outbox

const CrowdedFrom = crowdedFrom

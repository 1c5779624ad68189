// A stand-in for the part of Jenkins' declarative syntax that crawlgate writes.
// It reads build.json and writes outcome.json. Matrix cells run one after another.
import groovy.json.JsonOutput
import groovy.json.JsonSlurperClassic
import java.nio.file.FileSystems

class StepFailed extends RuntimeException {
    StepFailed(String message) { super(message) }
}

class Credential { String id }

// Records the calls in a block, without running the blocks nested in it.
class Block {
    private List calls = []
    private List allowed

    def methodMissing(String name, args) {
        if (!(name in allowed)) throw new IllegalArgumentException("$name is not allowed here; expected one of $allowed")
        calls << [name: name, args: args as List]
        return null
    }

    static List read(Closure body, List allowed) {
        def block = new Block(allowed: allowed)
        body.rehydrate(block, body.thisObject, body.thisObject).with { it.resolveStrategy = Closure.DELEGATE_FIRST; it.call() }
        return block.calls
    }

    // Reads a block in which each section may come once.
    static Map sections(Closure body, List allowed, List required) {
        def calls = read(body, allowed)
        assert calls*.name.unique(false) == calls*.name
        assert calls*.name.containsAll(required)
        return calls.collectEntries { [it.name, it.args.size() == 1 ? it.args[0] : it.args] }
    }
}

class Environment {
    private Map assigned = [:]
    void setProperty(String name, value) { assigned[name] = value }
    def credentials(String id) { new Credential(id: id) }
}

class Jenkins {
    static final RESULTS = ['SUCCESS', 'UNSTABLE', 'FAILURE']
    Map build
    Binding binding
    Map outcome = [Result: 'SUCCESS', Stages: [], Archived: [], Tests: 0, Failures: 0, Log: '', Restartable: []]
    Map stashes = [:]

    void worsen(String result) { outcome.Result = [outcome.Result, result].max { RESULTS.indexOf(it) } }

    void attempt(String result, Closure work) {
        try {
            work()
        } catch (StepFailed failure) {
            outcome.Log += "$result: $failure.message\n"
            worsen(result)
        }
    }

    void pipeline(Closure body) {
        def top = Block.sections(body, ['agent', 'triggers', 'options', 'environment', 'stages', 'post'], ['agent', 'stages'])
        outcome.Agent = top.agent instanceof Closure ? Block.sections(top.agent, ['label'], ['label']).label : top.agent
        if (top.triggers) outcome.Cron = Block.sections(top.triggers, ['cron'], ['cron']).cron
        def options = top.options ? Block.read(top.options, ['disableConcurrentBuilds', 'preserveStashes', 'buildDiscarder', 'logRotator']) : []
        def preserve = options.find { it.name == 'preserveStashes' }
        if (preserve?.args) assert preserve.args[0].buildCount in 1..5
        if (build.Restart) {
            assert build.Restart.Stage in build.Restart.Of.Restartable
            stashes += build.Restart.Of.Stashes ?: [:]
        }
        attempt('FAILURE') {
            withEnvironment(top.environment) {
                attempt('FAILURE') { stages(top.stages, '') }
                if (top.post) steps(Block.sections(top.post, ['always'], ['always']).always)
            }
        }
        if (preserve) outcome.Stashes = stashes
    }

    void withEnvironment(Closure body, Closure work) {
        def environment = new Environment()
        if (body) body.rehydrate(environment, body.thisObject, body.thisObject).with { it.resolveStrategy = Closure.DELEGATE_FIRST; it.call() }
        withVariables(environment.@assigned.collectEntries { name, value ->
            if (!(value instanceof Credential)) return [name, value.toString()]
            if (build.Credentials?.get(value.id) == null) throw new StepFailed("no credential has the ID $value.id")
            return [name, build.Credentials[value.id]]
        }, work)
    }

    void withVariables(Map variables, Closure work) {
        def outer = binding.env
        binding.env = outer + variables
        try { work() } finally { binding.env = outer }
    }

    void stages(Closure body, String prefix) {
        def all = Block.read(body, ['stage'])
        assert all && all.collect { it.args[0] }.unique().size() == all.size()
        def skipping = !prefix && build.Restart
        all.each { call ->
            if (!prefix) outcome.Restartable << call.args[0]
            skipping = skipping && call.args[0] != build.Restart.Stage
            if (skipping) return
            def stage = Block.sections(call.args[1], prefix ? ['steps'] : ['steps', 'matrix'], [])
            assert stage.size() == 1
            if (stage.matrix) return matrix(stage.matrix)
            outcome.Stages << prefix + call.args[0]
            steps(stage.steps)
        }
    }

    void matrix(Closure body) {
        def matrix = Block.sections(body, ['axes', 'environment', 'stages'], ['axes', 'stages'])
        def axis = Block.sections(Block.sections(matrix.axes, ['axis'], ['axis']).axis, ['name', 'values'], ['name', 'values'])
        [axis.values].flatten().each { value ->
            attempt('FAILURE') {
                withVariables([(axis.name): value]) { withEnvironment(matrix.environment) { stages(matrix.stages, value + '/') } }
            }
        }
        if (outcome.Result == 'FAILURE') throw new StepFailed('a cell of the matrix failed')
    }

    void steps(Closure body) {
        Block.read(body, ['sh', 'junit', 'archiveArtifacts', 'warnError']).each { invokeMethod(it.name, it.args.toArray()) }
    }

    void sh(script) {
        assert script instanceof String: 'Groovy would put the values of variables, secrets too, into this command'
        def file = new File('step.sh').absoluteFile
        file.setText(script, 'UTF-8')
        def builder = new ProcessBuilder('sh', '-xe', file.path).directory(new File(build.Workspace)).redirectErrorStream(true)
        builder.environment().clear()
        builder.environment().putAll(binding.env)
        def process = builder.start()
        process.outputStream.close()
        outcome.Log += process.inputStream.getText('UTF-8')
        if (process.waitFor() != 0) throw new StepFailed("script returned exit code ${process.exitValue()}")
    }

    // A cause shows only its class and a sentence in the controller's language.
    List getBuildCauses(String className) {
        def causes = ['hudson.model.Cause$UserIdCause']
        if (build.Restart) causes << 'org.jenkinsci.plugins.pipeline.modeldefinition.causes.RestartDeclarativePipelineCause'
        return causes.findAll { it == className }.collect { [_class: it, shortDescription: 'Gestartet'] }
    }

    void writeFile(Map options) { new File(build.Workspace, options.file).setText(options.text, options.encoding) }

    String readFile(Map options) { new File(build.Workspace, options.file).getText(options.encoding) }

    void stash(Map options) {
        def paths = matching([includes: options.includes], 'includes', 'allowEmpty')
        stashes[options.name] = paths.collectEntries { [it, readFile(file: it, encoding: 'UTF-8')] }
    }

    void unstash(String name) {
        if (!stashes[name]) throw new StepFailed("No such saved stash '$name'")
        stashes[name].each { path, text -> writeFile(file: path, text: text, encoding: 'UTF-8') }
    }

    void warnError(String message, Closure body) {
        try { steps(body) } catch (StepFailed ignored) { attempt('UNSTABLE') { throw new StepFailed(message) } }
    }

    void archiveArtifacts(Map options) { outcome.Archived += matching(options, 'artifacts', 'allowEmptyArchive') }

    void junit(Map options) {
        matching(options, 'testResults', 'allowEmptyResults').each { path ->
            def report = new XmlSlurper().parse(new File(build.Workspace, path))
            outcome.Tests += report.testsuite.testcase.size()
            outcome.Failures += report.testsuite.testcase.failure.size()
        }
        if (outcome.Failures) worsen('UNSTABLE')
    }

    List matching(Map options, String pattern, String allowEmpty) {
        assert [pattern, allowEmpty].containsAll(options.keySet())
        def root = new File(build.Workspace), glob = FileSystems.default.getPathMatcher('glob:' + options[pattern]), found = []
        root.eachFileRecurse { file ->
            def path = root.toPath().relativize(file.toPath())
            if (file.isFile() && glob.matches(path)) found << path.toString()
        }
        if (!found && !options[allowEmpty]) throw new StepFailed("no file matches ${options[pattern]}")
        return found.sort()
    }
}

def build = new JsonSlurperClassic().parse(new File('build.json'), 'UTF-8')
def variables = new Binding(any: 'any', env: [PATH: System.getenv('PATH'), HOME: new File('home').absolutePath] + (build.Env ?: [:]) + [
    WORKSPACE: build.Workspace, JOB_NAME: 'nightly', BUILD_NUMBER: "$build.Number".toString(),
    BUILD_TAG: "jenkins-nightly-$build.Number".toString(),
])
def jenkins = new Jenkins(build: build, binding: variables)
['pipeline', 'writeFile', 'readFile', 'stash', 'unstash'].each { variables.setVariable(it, jenkins.&"$it") }
variables.currentBuild = new Expando(getBuildCauses: { String className -> jenkins.getBuildCauses(className) })
new GroovyShell(variables).evaluate(build.Jenkinsfile as String, 'Jenkinsfile')
assert jenkins.outcome.Agent: 'the file has no pipeline block'
new File('outcome.json').setText(JsonOutput.toJson(jenkins.outcome), 'UTF-8')
